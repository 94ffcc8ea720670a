from testwright.cli import main

main()
