package io.tailrace.s3.internal;

import io.tailrace.internal.storage.StorageException;
import io.tailrace.internal.storage.StorageException.Kind;
import java.io.IOException;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.xml.stream.XMLStreamException;
import software.amazon.awssdk.awscore.exception.AwsErrorDetails;
import software.amazon.awssdk.services.s3.model.S3Exception;

/** Words the SDK's failures. A server's own text may quote the request's keys, so only its error code is passed on. */
final class S3Errors {
    private static final Set<String> BAD_KEY =
            Set.of("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken");
    private static final Set<String> WRONG_REGION =
            Set.of("PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException");
    private static final Pattern EXPECTED_REGION = Pattern.compile("expecting '([a-z0-9-]+)'");

    private S3Errors() {}

    /** @param action what was being done to the location, such as {@code read} */
    static StorageException explain(Exception failure, String action, S3Location location, String region) {
        if (!(failure instanceof S3Exception reply)) {
            Throwable root = failure;
            while (root.getCause() != null) {
                root = root.getCause();
            }
            // Any other text may come from refreshing credentials, and quote a file or a process's output.
            boolean shown = root instanceof IOException && root.getClass() != IOException.class;
            String reason = root.getClass().getSimpleName().replace("Exception", "")
                    + (shown && root.getMessage() != null ? ": " + root.getMessage() : "");
            return new StorageException(
                    Kind.FAILED,
                    "Cannot " + action + " " + location + " (" + reason
                            + "): check the network, AWS_ENDPOINT_URL and the credentials.",
                    shown ? root : null);
        }
        String code = code(reply);
        Optional<String> home = regionOfBucket(reply).filter(name -> !name.equals(region));
        if (code.equals("NoSuchBucket")) {
            return refused("There is no bucket " + location.bucket() + ": check the path and AWS_ENDPOINT_URL.");
        }
        if (WRONG_REGION.contains(code)
                || reply.statusCode() == 301
                || (reply.statusCode() == 400 && home.isPresent())) {
            return refused("The bucket " + location.bucket() + " is not in the region " + region
                    + ": set AWS_REGION to " + home.orElse("the bucket's") + ".");
        }
        if (BAD_KEY.contains(code)) {
            return refused("S3 refused the access key for " + location + " (" + code
                    + "): check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.");
        }
        if (reply.statusCode() == 403) {
            return refused("S3 refused to let this access key " + action + " " + location + " (" + code
                    + "): check the key and its permissions.");
        }
        return new StorageException(
                Kind.FAILED, "Cannot " + action + " " + location + " (S3 answered " + code + ").", null);
    }

    static boolean hasStatus(Throwable failure, int status) {
        return failure instanceof S3Exception reply && reply.statusCode() == status;
    }

    /** Whether the key or upload is missing, in a bucket that may exist. */
    static boolean isMissing(Throwable failure) {
        return hasStatus(failure, 404) && !code((S3Exception) failure).equals("NoSuchBucket");
    }

    /** Two conditional writes of one key overlapped, and this one is to be tried again. */
    static boolean isConditionalConflict(Throwable failure) {
        return failure instanceof S3Exception reply && code(reply).equals("ConditionalRequestConflict");
    }

    /** The SDK takes a listing that ends early for one that is malformed, and would not ask again. */
    static boolean isCutReply(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
                .anyMatch(XMLStreamException.class::isInstance);
    }

    private static String code(S3Exception reply) {
        return Optional.ofNullable(reply.awsErrorDetails())
                .map(AwsErrorDetails::errorCode)
                .filter(code -> code.matches("[A-Za-z]+"))
                .orElse("HTTP " + reply.statusCode());
    }

    private static Optional<String> regionOfBucket(S3Exception reply) {
        Matcher quoted = EXPECTED_REGION.matcher(String.valueOf(reply.getMessage()));
        return quoted.find()
                ? Optional.of(quoted.group(1))
                : Optional.ofNullable(reply.awsErrorDetails())
                        .map(AwsErrorDetails::sdkHttpResponse)
                        .flatMap(response -> response.firstMatchingHeader("x-amz-bucket-region"));
    }

    private static StorageException refused(String message) {
        return new StorageException(Kind.REFUSED, message, null);
    }
}
