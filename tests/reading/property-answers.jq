# Turns `flyrec info --json` and `flyrec export --format json` into lines for the judge. A null is
# printed as "null".

def waits($kind): .[] | "wait \($kind) \(.time) \(.pid) \(.task) \(.duration_ns) \(.at_least) \(.until_running)";

if .coverage then
	"total \(.events)",
	(.wakeup_delays | waits("delay")), (.uninterruptible_sleeps | waits("sleep")), (.block_requests | waits("request")),
	(.coverage.holes[] | "hole info \(.from) \(.to) \(.cpu) \(.cause) \(.events) \(.events != null)"),
	(.coverage.scope[] | "scope \(.from) \(.to) \(.kind) \(.filter // "-" | gsub(" "; "")) \(.value)")
elif .event then "shown \(.time) \(.cpu) \(.pid) \(.event)"
else "hole export \(.from) \(.to) \(.cpu) \(.cause) \(.lost) \(.lost_exact)"
end
