# Sources and test programs that are still to be sorted into their lists.
