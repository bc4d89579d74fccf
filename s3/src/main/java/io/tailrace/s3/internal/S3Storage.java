package io.tailrace.s3.internal;

import io.tailrace.internal.storage.ObjectStore;
import io.tailrace.internal.storage.ObjectWriter;
import io.tailrace.internal.storage.StorageException;
import io.tailrace.internal.storage.StoredObject;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider;
import software.amazon.awssdk.core.ResponseInputStream;
import software.amazon.awssdk.core.exception.AbortedException;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.CompletedPart;
import software.amazon.awssdk.services.s3.model.EncodingType;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;
import software.amazon.awssdk.services.s3.model.HeadObjectResponse;
import software.amazon.awssdk.services.s3.model.S3Exception;

/** Every bucket that the process's AWS credentials reach. {@code core} finds this class by its name. */
public final class S3Storage implements ObjectStore {
    private static final int MAX_PAGE_KEYS = 1000;
    private static final String TOKEN_METADATA = "tailrace-upload";
    private static final String CONTENT_TYPE = "application/octet-stream";

    private final DefaultCredentialsProvider credentials =
            DefaultCredentialsProvider.builder().build();
    private final S3Client client;

    public S3Storage() throws StorageException {
        S3Clients.checkCredentials(credentials);
        try {
            client = S3Clients.build(credentials);
        } catch (RuntimeException e) {
            credentials.close();
            // The SDK's message may quote an endpoint with a password in it.
            throw new StorageException(
                    StorageException.Kind.REFUSED,
                    "The AWS settings are not valid: check AWS_ENDPOINT_URL, AWS_REGION, AWS_MAX_ATTEMPTS and the profile.",
                    null);
        }
    }

    @FunctionalInterface
    private interface Request<T> {
        T send(S3Location at) throws IOException;
    }

    private <T> T call(String action, String location, Request<T> request) throws IOException {
        S3Location at = S3Location.parse(location);
        try {
            return request.send(at);
        } catch (AbortedException e) {
            throw new InterruptedIOException("interrupted");
        } catch (RuntimeException e) {
            throw explain(e, action, at);
        }
    }

    StorageException explain(Exception failure, String action, S3Location at) {
        return S3Errors.explain(
                failure,
                action,
                at,
                client.serviceClientConfiguration().region().id());
    }

    @Override
    public List<StoredObject> list(String prefix, int limit) throws IOException {
        return call(
                "list",
                prefix,
                at -> client
                        .listObjectsV2Paginator(request -> request.bucket(at.bucket())
                                .prefix(at.key())
                                .encodingType(EncodingType.URL)
                                .maxKeys((int) Math.min(MAX_PAGE_KEYS, limit + 1L)))
                        .contents()
                        .stream()
                        // Consoles and Hadoop mark a folder with an empty object.
                        .filter(object -> !object.key().endsWith("/"))
                        .limit(limit)
                        .map(object ->
                                new StoredObject(at.resolve(object.key()), object.size(), version(object.eTag())))
                        .sorted(Comparator.comparing(StoredObject::location))
                        .toList());
    }

    /** A reply to HEAD has no body that says what is wrong, and some servers answer it for a folder. */
    @Override
    public Optional<StoredObject> find(String location) throws IOException {
        S3Location at = S3Location.parse(location);
        if (at.key().isEmpty() || at.key().endsWith("/")) {
            return Optional.empty();
        }
        try {
            return list(location, 1).stream()
                    .filter(object -> object.location().equals(location))
                    .findFirst();
        } catch (StorageException cannotList) {
            if (cannotList.kind() != StorageException.Kind.REFUSED) {
                throw cannotList;
            }
            // A key may be allowed to read objects but not to list them.
            try {
                HeadObjectResponse head = head(at);
                return Optional.of(new StoredObject(location, head.contentLength(), version(head.eTag())));
            } catch (SdkException e) {
                throw cannotList;
            }
        }
    }

    private HeadObjectResponse head(S3Location at) {
        return client.headObject(request -> request.bucket(at.bucket()).key(at.key()));
    }

    private static String version(String eTag) {
        return eTag.replace("\"", "");
    }

    @Override
    public InputStream read(StoredObject object, long offset, long length) throws IOException {
        Objects.checkFromIndexSize(offset, length, object.bytes());
        return new ResumingRangeStream(this, object, offset, offset + length);
    }

    /** One request for a range that is not empty. */
    ResponseInputStream<GetObjectResponse> get(StoredObject object, long start, long end) throws IOException {
        return call("read", object.location(), at -> {
            try {
                ResponseInputStream<GetObjectResponse> body = client.getObject(request -> request.bucket(at.bucket())
                        .key(at.key())
                        .ifMatch('"' + object.version() + '"')
                        .range("bytes=" + start + "-" + (end - 1)));
                GetObjectResponse reply = body.response();
                if (reply.eTag() == null || (start > 0 && reply.contentRange() == null)) {
                    body.abort();
                    throw new StorageException(
                            StorageException.Kind.FAILED,
                            "Cannot read " + at + ", since the server gives no ETag or ignores ranges.",
                            null);
                }
                if (!version(reply.eTag()).equals(object.version())) {
                    body.abort();
                    throw StorageException.changed(object.location());
                }
                return body;
            } catch (S3Exception e) {
                if (S3Errors.isMissing(e) || S3Errors.hasStatus(e, 412) || S3Errors.hasStatus(e, 416)) {
                    throw StorageException.changed(object.location());
                }
                throw e;
            }
        });
    }

    @Override
    public ObjectWriter create(String location) {
        return new BufferedUpload(this, location);
    }

    void put(String location, Supplier<InputStream> content, long bytes) throws IOException {
        var unused = call(
                "write",
                location,
                at -> client.putObject(request -> request.bucket(at.bucket()).key(at.key()), body(content, bytes)));
    }

    private static RequestBody body(Supplier<InputStream> content, long bytes) {
        return RequestBody.fromContentProvider(content::get, bytes, CONTENT_TYPE);
    }

    @Override
    public boolean createIfAbsent(String location, byte[] content) throws IOException {
        boolean created = call("write", location, at -> {
            try {
                client.putObject(
                        request -> request.bucket(at.bucket()).key(at.key()).ifNoneMatch("*"),
                        RequestBody.fromBytes(content));
                return true;
            } catch (S3Exception e) {
                if (S3Errors.hasStatus(e, 412)) {
                    return false;
                }
                throw e;
            }
        });
        return created || holds(location, content);
    }

    private boolean holds(String location, byte[] content) throws IOException {
        Optional<StoredObject> existing = find(location).filter(object -> object.bytes() == content.length);
        if (existing.isEmpty()) {
            return false;
        }
        try (InputStream in = read(existing.get(), 0, content.length)) {
            return Arrays.equals(in.readAllBytes(), content);
        } catch (StorageException e) {
            if (e.kind() == StorageException.Kind.CHANGED) {
                return false;
            }
            throw e;
        }
    }

    @Override
    public void delete(String location) throws IOException {
        var unused = call(
                "delete",
                location,
                at -> client.deleteObject(request -> request.bucket(at.bucket()).key(at.key())));
    }

    @Override
    public Upload startUpload(String location, String token) throws IOException {
        return call(
                "write",
                location,
                at -> new Upload(
                        location,
                        client.createMultipartUpload(request -> request.bucket(at.bucket())
                                        .key(at.key())
                                        .contentType(CONTENT_TYPE)
                                        .metadata(Map.of(TOKEN_METADATA, token)))
                                .uploadId()));
    }

    @Override
    public String uploadPart(Upload upload, int index, Supplier<InputStream> content, long bytes) throws IOException {
        return call("write", upload.location(), at -> {
            try {
                return client.uploadPart(
                                request -> request.bucket(at.bucket())
                                        .key(at.key())
                                        .uploadId(upload.id())
                                        .partNumber(index + 1),
                                body(content, bytes))
                        .eTag();
            } catch (S3Exception e) {
                if (S3Errors.isMissing(e)) {
                    throw aborted(upload);
                }
                throw e;
            }
        });
    }

    private static StorageException aborted(Upload upload) {
        return new StorageException(
                StorageException.Kind.FAILED,
                "The upload of " + upload.location() + " was aborted, by another run that wrote there or by the"
                        + " bucket's lifecycle rule.",
                null);
    }

    @Override
    public void complete(Upload upload, String token, List<String> partTags) throws IOException {
        List<CompletedPart> parts = IntStream.range(0, partTags.size())
                .mapToObj(i -> CompletedPart.builder()
                        .partNumber(i + 1)
                        .eTag(partTags.get(i))
                        .build())
                .toList();
        boolean completed = call("write", upload.location(), at -> {
            try {
                client.completeMultipartUpload(request -> request.bucket(at.bucket())
                        .key(at.key())
                        .uploadId(upload.id())
                        .multipartUpload(all -> all.parts(parts)));
                return true;
            } catch (S3Exception e) {
                if (!S3Errors.isMissing(e)) {
                    throw e;
                }
                // An earlier attempt may have succeeded.
                return find(upload.location()).isPresent()
                        && head(at).metadata().entrySet().stream()
                                .anyMatch(entry -> entry.getKey().equalsIgnoreCase(TOKEN_METADATA)
                                        && entry.getValue().equals(token));
            }
        });
        if (!completed) {
            throw aborted(upload);
        }
    }

    @Override
    public void abort(Upload upload) throws IOException {
        var unused = call("abort the upload of", upload.location(), at -> {
            try {
                client.abortMultipartUpload(
                        request -> request.bucket(at.bucket()).key(at.key()).uploadId(upload.id()));
                return true;
            } catch (S3Exception e) {
                if (S3Errors.isMissing(e)) {
                    return false;
                }
                throw e;
            }
        });
    }

    @Override
    public List<Upload> listUploads(String prefix) throws IOException {
        return call("list the uploads in", prefix, at -> {
            List<Upload> uploads = new ArrayList<>();
            // With URL encoding, SeaweedFS says that it has encoded the keys but has not.
            client.listMultipartUploadsPaginator(
                            request -> request.bucket(at.bucket()).prefix(at.key()))
                    .uploads()
                    .forEach(upload -> uploads.add(new Upload(at.resolve(upload.key()), upload.uploadId())));
            return uploads;
        });
    }

    @Override
    public void close() {
        try (credentials) {
            client.close();
        }
    }
}
