package io.tailrace.internal.storage;

/**
 * One version of a file or object.
 *
 * @param location its path, or {@code s3://bucket/key}
 * @param bytes its size
 * @param version its modification time and inode, or its ETag
 */
public record StoredObject(String location, long bytes, String version) {}
