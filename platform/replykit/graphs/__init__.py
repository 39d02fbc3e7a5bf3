"""The networks exported to ONNX Runtime in int8, which answers on a CPU several times sooner than torch."""

import os

# Otherwise ONNX Runtime reports to Microsoft. It looks when it is first imported, which only this package does.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
