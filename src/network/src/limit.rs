//! Why the work on a question stopped before it had an answer.
