package io.tailrace.internal.transport;

/** Whether a link is its writers' bottleneck, and so how much CPU they can spare for making their rows smaller. */
public enum LinkLoad {
    /** It has time to spare, or is faster than any encoder. */
    KEEPING_UP,
    /** It always has rows waiting, and is slower than the light encodings. */
    SLOW,
    /** It has rows waiting even with the light encodings, and is slower than Zstandard. */
    VERY_SLOW
}
