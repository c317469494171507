from neuroddx.cli.main import main

main()
