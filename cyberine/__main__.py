from cyberine.cli import main

main()
