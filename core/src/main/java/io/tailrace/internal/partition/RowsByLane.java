package io.tailrace.internal.partition;

import org.jspecify.annotations.Nullable;

/** The rows of one chunk, sorted by lane, and a queue of the lanes that still have some. */
final class RowsByLane {
    private static final int FEW_LANES = 16;

    /** Padding, so that the lanes' write positions do not all map to one set of the cache. */
    private static final int STAGGER = 16;

    private final int[] next;
    private final int[] end;
    private final int[] queue;
    private int head;
    private int size;
    private int[] sorted = new int[0];
    private int @Nullable [] rows;

    RowsByLane(int lanes) {
        next = new int[lanes];
        end = new int[lanes];
        queue = new int[lanes];
    }

    /** Fills an empty queue with picked rows that all go to one lane. */
    void fill(int lane, int @Nullable [] picked, int from, int count) {
        rows = picked;
        next[lane] = from;
        end[lane] = from + count;
        add(lane);
    }

    /** Fills an empty queue. Its cost does not grow with the lanes that get no row. */
    void fill(int[] laneOfRow, int @Nullable [] picked, int from, int count) {
        head = 0;
        if (queue.length <= FEW_LANES) {
            placeApart(laneOfRow, from, count);
        } else {
            placeTightly(laneOfRow, from, count);
        }
        if (size == 1) {
            size = 0;
            fill(laneOfRow[0], picked, from, count);
            return;
        }
        rows = sorted;
        for (int i = 0; picked != null && i < size; i++) {
            for (int at = next[queue[i]]; at < end[queue[i]]; at++) {
                sorted[at] = picked[sorted[at]];
            }
        }
    }

    /** Each lane has room for every row, which spares the pass that counts them. */
    private void placeApart(int[] laneOfRow, int from, int count) {
        int pitch = laneOfRow.length + STAGGER;
        if (sorted.length < queue.length * pitch) {
            sorted = new int[queue.length * pitch];
        }
        for (int lane = 0; lane < queue.length; lane++) {
            next[lane] = lane * pitch;
            end[lane] = lane * pitch;
        }
        place(laneOfRow, from, count);
        for (int lane = 0; lane < queue.length; lane++) {
            requeue(lane);
        }
    }

    private void placeTightly(int[] laneOfRow, int from, int count) {
        size = countRows(laneOfRow, count);
        if (size == 1) {
            return;
        }
        int position = 0;
        for (int i = 0; i < size; i++) {
            int lane = queue[i];
            next[lane] = position;
            position += end[lane];
            end[lane] = next[lane];
        }
        if (sorted.length < count) {
            sorted = new int[laneOfRow.length];
        }
        place(laneOfRow, from, count);
    }

    /** Counts into {@link #end}, which is zero for a lane with no rows left, and lists the lanes. */
    private int countRows(int[] laneOfRow, int count) {
        int[] counts = end;
        int found = 0;
        if (counts.length <= count) {
            for (int i = 0; i < count; i++) {
                counts[laneOfRow[i]]++;
            }
            for (int lane = 0; lane < counts.length; lane++) {
                if (counts[lane] > 0) {
                    queue[found++] = lane;
                }
            }
            return found;
        }
        for (int i = 0; i < count; i++) {
            if (counts[laneOfRow[i]]++ == 0) {
                queue[found++] = laneOfRow[i];
            }
        }
        return found;
    }

    /**
     * Eight rows at a time, with their loads before their stores. Where loads may not pass a store whose address is
     * still unknown, as in many virtual machines, that is over twice as fast as a row at a time.
     */
    private void place(int[] laneOfRow, int from, int count) {
        int[] positions = end;
        int[] target = sorted;
        int i = 0;
        for (; i < count - 7; i += 8) {
            int a = laneOfRow[i];
            int b = laneOfRow[i + 1];
            int c = laneOfRow[i + 2];
            int d = laneOfRow[i + 3];
            int e = laneOfRow[i + 4];
            int f = laneOfRow[i + 5];
            int g = laneOfRow[i + 6];
            int h = laneOfRow[i + 7];
            a = positions[a]++;
            b = positions[b]++;
            c = positions[c]++;
            d = positions[d]++;
            e = positions[e]++;
            f = positions[f]++;
            g = positions[g]++;
            h = positions[h]++;
            target[a] = from + i;
            target[b] = from + i + 1;
            target[c] = from + i + 2;
            target[d] = from + i + 3;
            target[e] = from + i + 4;
            target[f] = from + i + 5;
            target[g] = from + i + 6;
            target[h] = from + i + 7;
        }
        for (; i < count; i++) {
            target[positions[laneOfRow[i]]++] = from + i;
        }
    }

    /** The array that {@link #next} indexes, or null if it gives row numbers. */
    int @Nullable [] rows() {
        return rows;
    }

    int size() {
        return size;
    }

    /** Takes the first lane off the queue. It must come back by {@link #requeue}. */
    int remove() {
        int lane = queue[head];
        head = head + 1 == queue.length ? 0 : head + 1;
        size--;
        return lane;
    }

    /** Queues the lane again if it has rows left. */
    void requeue(int lane) {
        if (remaining(lane) > 0) {
            add(lane);
        } else {
            next[lane] = 0;
            end[lane] = 0;
        }
    }

    int next(int lane) {
        return next[lane];
    }

    int remaining(int lane) {
        return end[lane] - next[lane];
    }

    void consume(int lane, int count) {
        next[lane] += count;
    }

    private void add(int lane) {
        int tail = head + size++;
        queue[tail >= queue.length ? tail - queue.length : tail] = lane;
    }
}
