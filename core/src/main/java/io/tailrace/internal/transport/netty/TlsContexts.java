package io.tailrace.internal.transport.netty;

import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.tailrace.error.ExchangeException;
import io.tailrace.error.ExchangeException.Kind;
import io.tailrace.spec.Address;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;

/**
 * Mutual TLS. Whatever the contexts say, a client must show a certificate, and a server's must match its host name.
 *
 * @param server for connections that this node accepts
 * @param client for those that it makes
 */
public record TlsContexts(SslContext server, SslContext client) {
    /** BoringSSL makes this much into records in one call and one buffer. */
    private static final int WRAP_BYTES = 128 << 10;

    public TlsContexts {
        if (!server.isServer() || !client.isClient()) {
            throw new IllegalArgumentException("TLS needs a server context first and a client context second.");
        }
    }

    public static TlsContexts fromPem(Path certificate, Path privateKey, Path authorities) {
        for (Path file : List.of(certificate, privateKey, authorities)) {
            if (!Files.isReadable(file)) {
                throw new ExchangeException(Kind.CONFIGURATION, "Cannot read the TLS file " + file + ".");
            }
        }
        File chain = certificate.toFile();
        File key = privateKey.toFile();
        try {
            return new TlsContexts(
                    SslContextBuilder.forServer(chain, key)
                            .trustManager(authorities.toFile())
                            .build(),
                    SslContextBuilder.forClient()
                            .keyManager(chain, key)
                            .trustManager(authorities.toFile())
                            .build());
        } catch (SSLException | IllegalArgumentException e) {
            throw new ExchangeException(
                    Kind.CONFIGURATION,
                    "TLS needs PEM certificates and an unencrypted PKCS#8 key (" + e.getMessage() + ").",
                    e);
        }
    }

    SslHandler accepting(ByteBufAllocator allocator) {
        SslHandler handler = server.newHandler(allocator);
        handler.engine().setNeedClientAuth(true);
        return handler;
    }

    SslHandler dialling(ByteBufAllocator allocator, Address peer) {
        SslHandler handler = client.newHandler(allocator, peer.host(), peer.port());
        SSLParameters parameters = handler.engine().getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        handler.engine().setSSLParameters(parameters);
        handler.setWrapDataSize(WRAP_BYTES);
        return handler;
    }
}
