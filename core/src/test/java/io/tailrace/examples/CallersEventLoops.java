package io.tailrace.examples;

import io.netty.channel.EventLoopGroup;
import io.netty.channel.epoll.EpollEventLoopGroup;
import io.netty.channel.nio.NioEventLoopGroup;
import io.tailrace.Node;
import io.tailrace.spec.Address;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

/** {@link ShuffleExample} on an engine's own event loops, "nio" or "epoll", made as both Netty 4.1 and 4.2 allow. */
@SuppressWarnings("deprecation")
public final class CallersEventLoops {
    private CallersEventLoops() {}

    public static void main(String[] arguments) throws Exception {
        EventLoopGroup loops = arguments[0].equals("epoll") ? new EpollEventLoopGroup(2) : new NioEventLoopGroup(2);
        try (Node a = Node.builder().eventLoops(loops).start();
                Node b = Node.builder().eventLoops(loops).start()) {
            List<Address> members = List.of(a.address(), b.address());
            FutureTask<Long> other = new FutureTask<>(() -> ShuffleExample.run(b, members));
            new Thread(other).start();
            System.out.println(ShuffleExample.run(a, members) + other.get() + " rows arrived");
        } finally {
            loops.shutdownGracefully(0, 5, TimeUnit.SECONDS).sync();
        }
    }
}
