"""One reader and one writer for users' tables."""

from hawkesviz.tables.cells import to_numbers
from hawkesviz.tables.reading import read_table
from hawkesviz.tables.writing import atomic_file, write_table

__all__ = ["atomic_file", "read_table", "to_numbers", "write_table"]
