from pcl_ga.cli import main

main()
