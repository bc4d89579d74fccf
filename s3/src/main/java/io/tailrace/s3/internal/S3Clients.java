package io.tailrace.s3.internal;

import io.tailrace.internal.storage.StorageException;
import java.time.Duration;
import java.util.Optional;
import java.util.stream.Stream;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.core.SdkSystemSetting;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.core.exception.SdkClientException;
import software.amazon.awssdk.http.urlconnection.UrlConnectionHttpClient;
import software.amazon.awssdk.profiles.ProfileFile;
import software.amazon.awssdk.profiles.ProfileFileSystemSetting;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.regions.providers.DefaultAwsRegionProviderChain;
import software.amazon.awssdk.retries.api.BackoffStrategy;
import software.amazon.awssdk.services.s3.S3Client;

/** Configures the SDK's client from the {@code AWS_} variables and files. */
final class S3Clients {
    /** A job makes thousands of requests and fails with any one, so the SDK's three attempts are too few. */
    private static final int DEFAULT_ATTEMPTS = 10;

    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration READ_TIMEOUT = Duration.ofSeconds(30);

    /** A socket has no timeout for writes. */
    private static final Duration ATTEMPT_TIMEOUT = Duration.ofMinutes(5);

    static final BackoffStrategy BACKOFF =
            BackoffStrategy.exponentialDelay(Duration.ofMillis(50), Duration.ofSeconds(5));

    private S3Clients() {}

    static S3Client build(AwsCredentialsProvider credentials) {
        return S3Client.builder()
                .credentialsProvider(credentials)
                .region(region())
                // Other servers seldom have a host name for each bucket.
                .forcePathStyle(hasOwnEndpoint())
                // Some refuse the checksums that the SDK would add to multipart uploads.
                .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
                .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
                .httpClientBuilder(UrlConnectionHttpClient.builder()
                        .connectionTimeout(CONNECT_TIMEOUT)
                        .socketTimeout(READ_TIMEOUT))
                .overrideConfiguration(settings -> settings.apiCallAttemptTimeout(ATTEMPT_TIMEOUT)
                        .retryStrategy(AwsRetryStrategy.standardRetryStrategy().toBuilder()
                                .maxAttempts(attempts())
                                .circuitBreakerEnabled(false)
                                .backoffStrategy(BACKOFF)
                                .throttlingBackoffStrategy(BACKOFF)
                                .retryOnException(S3Errors::isConditionalConflict)
                                .retryOnException(S3Errors::isCutReply)
                                .build()))
                .build();
    }

    /** How often a request is tried. */
    static int attempts() {
        return SdkSystemSetting.AWS_MAX_ATTEMPTS.getIntegerValue().orElse(DEFAULT_ATTEMPTS);
    }

    /** Fails now, and in a way that cannot be mistaken for a failure of the network. */
    static void checkCredentials(AwsCredentialsProvider credentials) throws StorageException {
        try {
            var unused = credentials.resolveCredentials();
        } catch (RuntimeException e) {
            // The SDK's message may quote a credentials file or a process's output.
            throw new StorageException(
                    StorageException.Kind.REFUSED,
                    "There are no usable AWS credentials for S3: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or"
                            + " AWS_PROFILE.",
                    null);
        }
    }

    private static Region region() {
        Optional<String> given = SdkSystemSetting.AWS_REGION
                .getStringValue()
                .or(() -> Optional.ofNullable(System.getenv("AWS_DEFAULT_REGION")))
                .filter(name -> !name.isBlank());
        try {
            return given.map(Region::of).orElseGet(() -> new DefaultAwsRegionProviderChain().getRegion());
        } catch (SdkClientException noneIsSet) {
            return Region.US_EAST_1;
        }
    }

    private static boolean hasOwnEndpoint() {
        return Stream.of(
                                System.getenv("AWS_ENDPOINT_URL"),
                                System.getenv("AWS_ENDPOINT_URL_S3"),
                                System.getProperty("aws.endpointUrl"),
                                System.getProperty("aws.endpointUrlS3"))
                        .anyMatch(url -> url != null && !url.isBlank())
                || ProfileFile.defaultProfileFile()
                        .profile(ProfileFileSystemSetting.AWS_PROFILE.getStringValueOrThrow())
                        .flatMap(profile -> profile.property("endpoint_url"))
                        .isPresent();
    }
}
