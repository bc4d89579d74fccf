package io.tailrace.bench.exchange;

import io.netty.pkitesting.CertificateBuilder;
import io.netty.pkitesting.X509Bundle;
import io.tailrace.Node;

/** Loopback with mutual TLS, set up from PEM files as a user would. */
public final class TlsLink implements Link {
    private final X509Bundle authority;

    public TlsLink() throws Exception {
        authority = new CertificateBuilder()
                .subject("CN=authority")
                .setIsCertificateAuthority(true)
                .buildSelfSigned();
    }

    @Override
    public Node start(Node.Builder node) throws Exception {
        X509Bundle own = new CertificateBuilder()
                .subject("CN=node")
                .addSanIpAddress("127.0.0.1")
                .buildIssuedBy(authority);
        return node.tls(
                        own.toTempCertChainPem().toPath(),
                        own.toTempPrivateKeyPem().toPath(),
                        authority.toTempRootCertPem().toPath())
                .sharedMemory(false)
                .start();
    }
}
