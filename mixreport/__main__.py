from mixreport.cli import main

main()
