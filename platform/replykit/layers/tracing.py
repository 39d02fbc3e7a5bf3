"""Whether this thread is recording a graph, and of which kind.

torch's own flags are the whole process's, and another thread may be answering a batch meanwhile.
"""

from contextvars import ContextVar

# A graph for ONNX Runtime, which reads one example or one utterance.
TRACING = ContextVar("tracing", default=False)
# A CUDA graph, in which no shape may depend on a value. Sequences that lie end to end are then followed by spare rows,
# enough for every sequence to be as long as the longest. Nothing that counts reads those rows.
FIXED = ContextVar("fixed", default=False)
