"""Whether this thread is tracing a graph, which reads one example or one utterance.

torch's own flag is the whole process's, and another thread may be answering a batch meanwhile.
"""

from contextvars import ContextVar

TRACING = ContextVar("tracing", default=False)
