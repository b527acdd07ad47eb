"""The scripts that lay out the derived training sets, and the classes of sets that do not name theirs."""
