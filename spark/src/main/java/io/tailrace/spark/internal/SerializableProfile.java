package io.tailrace.spark.internal;

import io.tailrace.internal.wire.ProfileCodec;
import io.tailrace.profile.Profile;
import java.io.Serializable;

/** A profile on its way to the driver. */
@SuppressWarnings("ArrayRecordComponent") // It is never compared or changed.
public record SerializableProfile(byte[] encoded) implements Serializable {
    SerializableProfile(Profile profile) {
        this(ProfileCodec.encode(profile));
    }

    public Profile decode() {
        return ProfileCodec.decode(encoded);
    }
}
