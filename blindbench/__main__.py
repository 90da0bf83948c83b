from blindbench.cli import main

main()
