package io.tailrace.internal.column;

import org.jspecify.annotations.Nullable;

/** The rows of one chunk, counting-sorted by lane, and a queue of the lanes that still have some. */
final class LaneQueue {
    private final int[] next;
    private final int[] end;
    private final int[] queue;
    private int head;
    private int size;
    private int[] sorted = new int[0];
    private int @Nullable [] rows;

    LaneQueue(int lanes) {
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
        size = countRows(laneOfRow, count);
        if (size == 1) {
            size = 0;
            fill(laneOfRow[0], picked, from, count);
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
        place(laneOfRow, picked, from, count);
        rows = sorted;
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

    private void place(int[] laneOfRow, int @Nullable [] picked, int from, int count) {
        int[] positions = end;
        int[] target = sorted;
        for (int i = 0; i < count; i++) {
            target[positions[laneOfRow[i]]++] = Column.row(picked, from + i);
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
