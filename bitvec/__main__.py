from bitvec.cli import main

main()
