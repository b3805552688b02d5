# Turns `flyrec info --json` into lines for the judge. A null is printed as "null".

"file \(.file | split("/") | last) \(.events) \(.lost) \(.lost_exact) \(.fault_count)",
(.coverage.holes[]? | "hole \(.from) \(.to) \(.cpu) \(.cause) \(.events)"),
(.coverage.scope[]? | "scope \(.from) \(.to) \(.kind) \(.value)\(if .filter then " if " + .filter else "" end)")
