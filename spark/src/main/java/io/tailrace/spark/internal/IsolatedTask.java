package io.tailrace.spark.internal;

import java.io.Serializable;
import org.apache.spark.util.Utils;
import scala.Function1;
import scala.collection.Iterator;
import scala.runtime.AbstractFunction1;

/** Carries a task as bytes, since Spark would deserialize it with its own loader and not the {@link IsolatedClassLoader}. */
final class IsolatedTask extends AbstractFunction1<Iterator<Integer>, Iterator<byte[]>> implements Serializable {
    private static final long serialVersionUID = 1L;

    private final byte[] serialized;

    private IsolatedTask(Function1<Iterator<Integer>, Iterator<byte[]>> task) {
        serialized = Utils.serialize(task);
    }

    /** The task itself in a program, whose classes Spark loads. */
    static Function1<Iterator<Integer>, Iterator<byte[]>> ifIsolated(
            Function1<Iterator<Integer>, Iterator<byte[]>> task) {
        return IsolatedTask.class.getClassLoader() instanceof IsolatedClassLoader ? new IsolatedTask(task) : task;
    }

    @Override
    public Iterator<byte[]> apply(Iterator<Integer> partition) {
        return IsolatedClassLoader.call(() -> {
            Function1<Iterator<Integer>, Iterator<byte[]>> task =
                    Utils.deserialize(serialized, IsolatedClassLoader.get());
            return task.apply(partition);
        });
    }
}
