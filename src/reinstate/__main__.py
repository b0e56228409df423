from reinstate.cli import main

main()
