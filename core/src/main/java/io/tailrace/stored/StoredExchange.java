package io.tailrace.stored;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import io.tailrace.internal.stored.ExchangeDescription;
import io.tailrace.spec.Address;
import io.tailrace.spec.Compression;
import io.tailrace.spec.Exchange;
import io.tailrace.spec.Partitioning;
import io.tailrace.spec.SortKey;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.jspecify.annotations.Nullable;

/**
 * An immutable description of one stored exchange. Every process that writes or reads it builds one with the same name,
 * schema, partitioning, partitions, order and {@code batchRows}, which are compared with those of each committed task.
 * {@link Builder} explains the settings that the accessors return.
 */
public final class StoredExchange {
    private static final int MAX_PARTITIONS = 1 << 20;
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9_][A-Za-z0-9_.-]{0,199}");

    /** The same settings as a pipelined exchange with a receiver for each partition, which checks them. */
    final Exchange settings;

    final ExchangeDescription description;

    private StoredExchange(Exchange settings) {
        this.settings = settings;
        description = ExchangeDescription.of(settings);
    }

    /**
     * Starts a description. A dictionary-encoded field has the type of its values, as in an IPC message; for the schema
     * of a {@code VectorSchemaRoot}, also call {@link Builder#dictionaries}.
     *
     * @param name its folder in a store: up to 200 ASCII letters, digits, {@code _}, {@code .} and {@code -}, of which
     *     the last two do not come first
     */
    public static Builder builder(String name, Schema schema) {
        return new Builder(checkName(name), schema);
    }

    static String checkName(String name) {
        if (!NAME.matcher(name).matches()) {
            throw new IllegalArgumentException("'" + name + "' cannot name a stored exchange: use up to 200 ASCII"
                    + " letters, digits, '_', '.' and '-', and do not start with '.' or '-'.");
        }
        return name;
    }

    public String name() {
        return settings.name();
    }

    /** The schema of the batches. A dictionary-encoded field has the type of its indexes here. */
    public Schema schema() {
        return settings.schema();
    }

    /** The field of each dictionary's values, by dictionary id. */
    public Map<Long, Field> dictionaryFields() {
        return settings.dictionaryFields();
    }

    public Partitioning partitioning() {
        return settings.partitioning();
    }

    public int partitions() {
        return settings.partitions();
    }

    /** Empty unless readers merge. */
    public List<SortKey> mergeKeys() {
        return settings.mergeKeys();
    }

    @Override
    public String toString() {
        return name() + ": " + partitioning() + ", stored in " + partitions() + " partitions";
    }

    /** Collects a description. Not thread-safe. */
    public static final class Builder {
        private static final Address NOWHERE = Address.loopback(0);

        private final String name;
        private final Exchange.Builder settings;
        private @Nullable Partitioning partitioning;
        private int partitions;
        private boolean merges;

        private Builder(String name, Schema schema) {
            this.name = name;
            settings = Exchange.builder(name, schema)
                    .openSenders()
                    .sinkBufferBytes(64 << 20)
                    .receiverBufferBytes(32 << 20);
        }

        /** Takes the dictionaries' value types, not their contents, from {@code provider}, which is not kept. */
        @CanIgnoreReturnValue
        public Builder dictionaries(DictionaryProvider provider) {
            settings.dictionaries(provider);
            return this;
        }

        /**
         * Required. Any partitioning will do but {@link Partitioning#followCredit}. A row that goes to every partition
         * is stored once, and a reader gets it once, however many partitions it reads.
         *
         * @param partitions from 1 to 1,048,576
         */
        @CanIgnoreReturnValue
        public Builder partitioning(Partitioning partitioning, int partitions) {
            if (partitions < 1 || partitions > MAX_PARTITIONS) {
                throw refusal("must have from 1 to " + MAX_PARTITIONS + " partitions, not " + partitions);
            }
            if (partitioning instanceof Partitioning.FollowCredit) {
                throw refusal("cannot follow credit, since its readers run after its writers: use round robin");
            }
            if (partitioning instanceof Partitioning.Gather && partitions > 1) {
                throw refusal("gathers, so it must have one partition, not " + partitions);
            }
            this.partitioning = partitioning;
            this.partitions = partitions;
            return this;
        }

        /**
         * Each task writes in this order, and a reader yields its partitions one after another, each merged. Ties go to
         * the task that is first in the reader's list.
         */
        @CanIgnoreReturnValue
        public Builder mergeBy(List<SortKey> keys) {
            settings.mergeBy(keys);
            merges = true;
            return this;
        }

        /** The most rows in a batch that a reader yields. Default 4,096. */
        @CanIgnoreReturnValue
        public Builder batchRows(int rows) {
            settings.batchRows(rows);
            return this;
        }

        /** The most that a writer reserves, and beyond which it spills. It takes less if memory is short. Default 64 MiB. */
        @CanIgnoreReturnValue
        public Builder writerBufferBytes(long bytes) {
            settings.sinkBufferBytes(bytes);
            return this;
        }

        /** The most that a reader fetches ahead, unless the tasks that it reads side by side need more. Default 32 MiB. */
        @CanIgnoreReturnValue
        public Builder readerBufferBytes(long bytes) {
            settings.receiverBufferBytes(bytes);
            return this;
        }

        /** The largest single row. One that does not fit a block is charged beyond the buffers. Default 64 MiB. */
        @CanIgnoreReturnValue
        public Builder maxRowBytes(int bytes) {
            settings.maxRowBytes(bytes);
            return this;
        }

        /**
         * The default, {@link Compression#AUTO}, gives each column the cheap encoding that suits it. LZ4 and Zstandard
         * then compress whole blocks. Writers and readers need not agree on it.
         */
        @CanIgnoreReturnValue
        public Builder compression(Compression compression) {
            settings.compression(compression);
            return this;
        }

        /**
         * Checks the description.
         *
         * @throws IllegalArgumentException naming the setting or column that cannot work
         */
        public StoredExchange build() {
            if (partitioning == null) {
                throw refusal("has no partitioning");
            }
            if (merges
                    && (partitioning instanceof Partitioning.ReplicateNullsAndAny
                            || partitioning instanceof Partitioning.ReplicateHotKeys)) {
                throw refusal("cannot merge, since it keeps the rows that it replicates apart from the others");
            }
            return new StoredExchange(settings.partitioning(partitioning)
                    .receivers(Collections.nCopies(partitions, NOWHERE))
                    .build());
        }

        private IllegalArgumentException refusal(String problem) {
            return new IllegalArgumentException("Stored exchange '" + name + "' " + problem + ".");
        }
    }
}
