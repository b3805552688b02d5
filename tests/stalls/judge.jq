# Compares what `flyrec why` said with what was planted. A case is {name, truth, answers}, and its
# answers are `range` and `time` for a stall, and `search` for a healthy trace.

def task: if . then "\(.task)-\(.pid)" else "nobody" end;
def said: if . then "\(.cause), by \(.culprit | task)" else "nothing" end;
def expected: "\(.cause), by \(.culprits // ["nobody"] | map(tostring) | join(" or "))";
def miss($kind; $text): {kind: $kind, text: $text};

def misses_of_range($truth):
	.stalls[0] as $stall
	| ($truth.culprits // [null] | any(. == $stall.culprit.pid)) as $is_culprit
	| select($stall.cause != $truth.cause or ($is_culprit | not))
	| miss(if $stall.culprit and ($is_culprit | not) then "wrong culprit" else "not right" end;
		"expected \($truth | expected); said \($stall | said)");

def misses_of_time($truth):
	(.stalls // [])[:3]
	| select(all(.pid != $truth.victim))
	| miss("not found"; "expected \($truth.victim); said [\(map(task) | join(", "))]");

def misses_of_search:
	first(.stalls[]? | select(.culprit))
	| miss("invented"; "expected no culprit; said \(said), for \(.duration_ns / 1e6 | floor) ms of \(task)");

def misses_of_form:
	if .stalls then
		.stalls[]
		| ([.parts[].duration_ns] | add) as $sum
		| select($sum != .duration_ns)
		| miss("bad sum"; "the parts of \(task) make \($sum) ns, not \(.duration_ns)")
	else
		miss("failed"; .error // "no answer")
	end;

def misses:
	.truth as $truth
	| .answers
	| (.[] | misses_of_form),
		if $truth.cause then (.range | misses_of_range($truth)), (.time | misses_of_time($truth))
		else .search | misses_of_search end;

def count(kinds): map(select([misses.kind == kinds] | any)) | length;

def totals:
	map(select(.truth.cause)) as $stalls
	| {
		stalls: ($stalls | length),
		healthy: (length - ($stalls | length)),
		right: (($stalls | length) - count("not right", "wrong culprit")),
		wrong: count("wrong culprit"),
		found: (($stalls | length) - count("not found")),
		invented: count("invented"),
		malformed: count("bad sum", "failed")
	};

def verdict($holds; $text): "\(if $holds then "ok" else "not ok" end) \($text)";

# Each of these takes a list of cases.
def report($title):
	(.[] | .name as $name | misses | "# \($name): \(.kind): \(.text)"),
	(totals | "# \($title): of \(.stalls) stalls, \(.right) right, \(.wrong) with a wrong culprit, "
		+ "\(.found) found by time; a culprit in \(.invented) of \(.healthy) healthy traces");

def verdicts($title):
	totals
	| (select(.stalls > 0)
		| verdict(.right * 100 >= .stalls * 95; "\($title): cause and culprit are right in 95 %"),
			verdict(.wrong * 100 <= .stalls; "\($title): at most 1 % name a wrong culprit"),
			verdict(.found * 100 >= .stalls * 90; "\($title): the time alone finds the victim in 90 %")),
		(select(.healthy > 0) | verdict(.invented == 0; "\($title): no healthy trace has a culprit")),
		verdict(.malformed == 0; "\($title): every question is answered, and the parts add up");

# Spoils a right answer in each way, to show that every verdict can fail.
def self_test:
	{pid: 1, cause: "disk", culprit: {pid: 3}, duration_ns: 5, parts: [{duration_ns: 5}]} as $stall
	| {truth: {victim: 1, cause: "disk", culprits: [2, 3]}} as $planted
	| [$planted + {answers: {range: {stalls: [$stall]}, time: {stalls: [$stall]}}},
		{truth: {}, answers: {search: {stalls: []}}}]
	| [., (.[0].answers.range.stalls[0] |= (.cause = "sleep")),
		(.[0].answers.range.stalls[0].culprit = null),
		(.[0].answers.range.stalls[0].culprit.pid = 4),
		(.[0].truth.culprits = null),
		(.[0].answers.time.stalls |= [range(3) | $stall + {pid: 4}] + .),
		(.[1].answers.search.stalls = [$stall]),
		(.[0].answers.time.stalls[0].duration_ns = 6),
		(.[1].answers.search = {error: "no such command"})
		| [verdicts("") | if startswith("ok") then "." else "x" end] | add]
	| verdict(. == [".....", "x....", "x....", "xx...", "xx...", "..x..", "...x.", "....x", "....x"];
		"the judge finds planted faults");
