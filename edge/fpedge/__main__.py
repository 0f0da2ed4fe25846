from fpedge.cli.main import main

main()
