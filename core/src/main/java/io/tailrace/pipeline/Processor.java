package io.tailrace.pipeline;

/** An operator between a pipeline's source and its sink. It is polled for output before it is offered more input. */
public interface Processor extends SinkOperator, SourceOperator {}
