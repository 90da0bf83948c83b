#!/usr/bin/env python
from blindbench.cli import main

if __name__ == "__main__":
    main()
