from retseg.cli import main

main()
