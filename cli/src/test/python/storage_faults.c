/*
 * An LD_PRELOAD shim with which test_commit.py gives its own processes a faulty file system.
 *
 * It acts only on paths under $FAULTS_ROOT. $FAULTS_RULE names a file with one rule, "FAULT NUMBER GLOB", which is read
 * at each call, so that one JVM can meet many faults. Calls are logged to $FAULTS_LOG.
 *
 *   cut N        close() of a written file cuts it to N bytes (a negative N counts from the end), and fails
 *   lose N       the same at fsync(), which succeeds
 *   close        close() of a written file fails
 *   fsync N      fsync() fails, once N have been logged
 *   einval       fsync() of a folder is not supported
 *   freeze N     nothing is renamed or deleted once N renames have been logged, as if the process had died
 *   nolocks      the file system has no locks
 *   stop         the process stops at fsync(), and no other process sees its locks
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name)) dlsym(RTLD_NEXT, #name))

static int fail(int error) {
    errno = error;
    return -1;
}

static int watched(const char *path) {
    const char *root = getenv("FAULTS_ROOT");
    return root && strncmp(path, root, strlen(root)) == 0;
}

static int watched_fd(int fd, char *path) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length < 0 ? 0 : length] = 0;
    return watched(path);
}

static int applies(const char *fault, const char *path, long *number) {
    char name[16], glob[256];
    FILE *rule = fopen(getenv("FAULTS_RULE"), "r");
    int fields = rule ? fscanf(rule, "%15s %ld %255s", name, number, glob) : 0;
    if (rule) fclose(rule);
    return fields == 3 && strcmp(name, fault) == 0 && fnmatch(glob, path, 0) == 0;
}

static void record(const char *call, const char *path, const char *other) {
    FILE *log = fopen(getenv("FAULTS_LOG"), "a");
    fprintf(log, "%s %s %s\n", call, path, other);
    fclose(log);
}

static long logged(const char *call) {
    char line[2 * PATH_MAX];
    long count = 0;
    FILE *log = fopen(getenv("FAULTS_LOG"), "r");
    while (log && fgets(line, sizeof line, log)) count += strncmp(line, call, strlen(call)) == 0;
    if (log) fclose(log);
    return count;
}

static void cut(int fd, long length) {
    struct stat status;
    if (fstat(fd, &status)) abort();
    if (length < 0) length += status.st_size;
    if (ftruncate(fd, length < 0 ? 0 : length)) abort();
}

static int frozen(const char *path) {
    long renames;
    return watched(path) && applies("freeze", path, &renames) && logged("rename") >= renames;
}

int close(int fd) {
    char path[PATH_MAX];
    long length;
    if (!watched_fd(fd, path) || (REAL(fcntl)(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) return REAL(close)(fd);
    int cuts = applies("cut", path, &length);
    if (cuts) cut(fd, length);
    record("close", path, "");
    int result = REAL(close)(fd);
    return cuts || applies("close", path, &length) ? fail(EDQUOT) : result;
}

int fsync(int fd) {
    char path[PATH_MAX];
    long number;
    struct stat status;
    if (!watched_fd(fd, path)) return REAL(fsync)(fd);
    if (applies("stop", path, &number)) raise(SIGSTOP);
    if (applies("lose", path, &number)) cut(fd, number);
    if (applies("fsync", path, &number) && logged("fsync") >= number) return fail(EIO);
    if (applies("einval", path, &number) && !fstat(fd, &status) && S_ISDIR(status.st_mode)) return fail(EINVAL);
    record("fsync", path, "");
    return 0;
}

int rename(const char *from, const char *to) {
    if (frozen(from)) return fail(EIO);
    if (watched(from)) record("rename", from, to);
    return REAL(rename)(from, to);
}

int unlink(const char *path) {
    if (frozen(path)) return fail(EIO);
    if (watched(path)) record("unlink", path, "");
    return REAL(unlink)(path);
}

int rmdir(const char *path) {
    return frozen(path) ? fail(EIO) : REAL(rmdir)(path);
}

int fcntl(int fd, int command, ...) {
    char path[PATH_MAX];
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    long unused;
    if ((command == F_SETLK || command == F_GETLK) && watched_fd(fd, path)) {
        if (applies("nolocks", path, &unused)) return fail(ENOLCK);
        if (applies("stop", "/part-", &unused)) return 0;
    }
    return REAL(fcntl)(fd, command, argument);
}

int fcntl64(int fd, int command, ...) __attribute__((alias("fcntl")));
