from tabfit.cli.main import main

main()
