"""The script that both servers run in the comparison: 30 rules, of the kinds that people make."""

FOLDERS = [f"Rule{it}" for it in range(30)]
TESTS = [
    'header :contains "list-id" "list-{0}.example.org"',
    'address :is "from" "person-{0}@example.org"',
    'header :matches "subject" "*[tag-{0}]*"',
    'anyof (address :domain ["to", "cc"] "domain-{0}.example", header :contains "subject" "topic {0}:")',
    'allof (exists "x-spam-flag", header :is "x-spam-level" "{0}")',
]
# The last rule takes all mail of 4 KiB and more, so that each message meets every rule.
RULES = [*(TESTS[it % len(TESTS)].format(it) for it in range(29)), "size :over 4K"]
SCRIPT = 'require "fileinto";\n' + "".join(f'if {test} {{ fileinto "{folder}"; stop; }}\n' for test, folder in zip(RULES, FOLDERS))
