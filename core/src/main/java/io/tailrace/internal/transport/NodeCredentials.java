package io.tailrace.internal.transport;

import io.tailrace.internal.wire.Digest;
import io.tailrace.internal.wire.Frame;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Optional;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/** Who this node is, and how it proves that it knows the secret: an HMAC over both sides' fresh nonces. */
public final class NodeCredentials {
    private static final String ALGORITHM = "HmacSHA256";
    private static final SecureRandom RANDOM = new SecureRandom();

    /** Each side signs its role too, so that a proof cannot be reflected. */
    enum Role {
        DIALLER,
        LISTENER
    }

    /** Differs for every start of a node, so that a restarted peer is not mistaken for the old one. */
    final long incarnation = RANDOM.nextLong();

    private final @Nullable SecretKeySpec key;

    public NodeCredentials(byte @Nullable [] secret) {
        key = secret == null ? null : new SecretKeySpec(secret, ALGORITHM);
    }

    Digest nonce() {
        return new Digest(RANDOM.nextLong(), RANDOM.nextLong());
    }

    byte[] prove(Role role, Frame.Hello hello, Frame.Challenge challenge) {
        if (key == null) {
            return new byte[0];
        }
        ByteBuffer transcript = ByteBuffer.allocate(57)
                .put((byte) (role == Role.DIALLER ? 'D' : 'L'))
                .putLong(hello.incarnation())
                .putLong(hello.link())
                .putLong(hello.nonce().high())
                .putLong(hello.nonce().low())
                .putLong(challenge.incarnation())
                .putLong(challenge.nonce().high())
                .putLong(challenge.nonce().low());
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(key);
            return mac.doFinal(transcript.array());
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("Every Java runtime has " + ALGORITHM + ".", e);
        }
    }

    /** What is wrong with the peer's proof, worded so that it is true on both nodes. */
    Optional<String> check(ByteBuffer proof, Role role, Frame.Hello hello, Frame.Challenge challenge) {
        byte[] given = new byte[proof.remaining()];
        proof.duplicate().get(given);
        if (MessageDigest.isEqual(prove(role, hello, challenge), given)) {
            return Optional.empty();
        }
        return Optional.of(
                key == null || given.length == 0
                        ? "only one of the two nodes has a secret"
                        : "the two nodes have different secrets");
    }
}
