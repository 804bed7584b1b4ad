"""`load-csv` and `save-csv`.

    primitives   the two procedures, and their options
    layout       the separator, the header and the lines of the rows, from Python's `csv`
    cells        the rows as columns of text, from Arrow
    columns      which columns are numbers, and in what notation
    writing      text that a spreadsheet will not run

A reader that guesses can misread. So whatever has two readings is an error, whose hint names an option.
"""
