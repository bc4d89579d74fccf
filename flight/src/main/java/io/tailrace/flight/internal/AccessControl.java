package io.tailrace.flight.internal;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.grpc.Metadata;
import io.grpc.netty.GrpcSslContexts;
import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.Optional;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** Who may call the gateway: its token and its TLS settings. */
public final class AccessControl {
    private static final Metadata.Key<String> AUTHORIZATION =
            Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);
    private static final String SCHEME = "Bearer ";

    private final @Nullable String token;
    private final @Nullable TlsFiles tls;

    /** PEM files. With authorities, clients need certificates too. */
    public record TlsFiles(
            Path certificate, Path privateKey, @Nullable Path authorities) {
        private SslContext context() {
            try {
                SslContextBuilder builder = GrpcSslContexts.forServer(certificate.toFile(), privateKey.toFile());
                if (authorities != null) {
                    builder.trustManager(authorities.toFile()).clientAuth(ClientAuth.REQUIRE);
                }
                return builder.build();
            } catch (SSLException | IllegalArgumentException e) {
                throw new ExchangeException(
                        Kind.CONFIGURATION, "Cannot set up TLS from PEM files (" + e.getMessage() + ").", e);
            }
        }
    }

    public AccessControl(@Nullable String token, @Nullable TlsFiles tls) {
        this.token = token;
        this.tls = tls;
    }

    /** TLS with no client certificates keeps nobody out. */
    public boolean identifiesClients() {
        return token != null || (tls != null && tls.authorities() != null);
    }

    Optional<SslContext> sslContext() {
        return Optional.ofNullable(tls).map(TlsFiles::context);
    }

    boolean admits(Metadata headers) {
        if (token == null) {
            return true;
        }
        String given = headers.get(AUTHORIZATION);
        return given != null
                && given.regionMatches(true, 0, SCHEME, 0, SCHEME.length())
                && MessageDigest.isEqual(
                        given.substring(SCHEME.length()).strip().getBytes(US_ASCII), token.getBytes(US_ASCII));
    }
}
