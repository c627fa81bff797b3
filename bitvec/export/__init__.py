"""Models as C99 for microcontrollers.

The C files here are the whole logic. Python chooses a layout, fills its tables, and joins the two into one source.
"""

from bitvec.export.exporter import export_c
from bitvec.export.report import ExportReport

__all__ = ["ExportReport", "export_c"]
