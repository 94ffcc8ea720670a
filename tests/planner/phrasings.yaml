# Requests, and what each must come to: the value of the last calculation, the steps, or `refused`.
# In a step, <1> is the output of step 1, and <1.todo.id> its field. The phrasings are model-written.
"12 * (3 + 4) - 5": 79
"What's 144 divided by 12?": 12
"how much is seven times eight": 56
"Could you work out 2^10 for me?": 1024
"what is 12.5 percent of 1,200": 150
"Compute the square root of 81, then add 1.": 10
"take 5 away from 3 and then square it": 4
"subtract 10 from 4; multiply the answer by -2": 12
"Add 17 and 25": 42
"Find the average of 3, 4 and 8": 5
"max(1, 2) + min(3, 4)": 5
"3 x 4 =": 12
"I need to know what 19 minus 4 is": 15
"divide 100 by 8 and round it to the nearest whole number": 12
"Start with 10, double it, then take away 3": 17
"twenty-five plus one hundred and five": 130
"what do you get if you multiply 6 by 9": 54
"First calculate 3*3. Next, add 1 to that. Finally halve the result.": 5
"Remind me to buy salt and pepper.": [{todo_store: {action: add, title: buy salt and pepper}}]
"put 'call mum, then dad' on my to-do list": [{todo_store: {action: add, title: "call mum, then dad"}}]
"New task: renew passport": [{todo_store: {action: add, title: renew passport}}]
"Create a task called Pay rent with description due on Friday": [{todo_store: {action: add, title: Pay rent, description: due on Friday}}]
"Don't let me forget to water the plants": [{todo_store: {action: add, title: water the plants}}]
"jot down a todo to phone Dr. Patel": [{todo_store: {action: add, title: phone Dr. Patel}}]
"What's on my todo list?": [{todo_store: {action: list}}]
"what do I still have to do": [{todo_store: {action: list, completed: false}}]
"SHOW ALL TODOS": [{todo_store: {action: list}}]
"Do I have any tasks?": [{todo_store: {action: list}}]
"tick off task #3": [{todo_store: {action: complete, id: 3}}]
"I've finished task 4": [{todo_store: {action: complete, id: 4}}]
"task 2 is done": [{todo_store: {action: complete, id: 2}}]
"get rid of todo number 7 please": [{todo_store: {action: delete, id: 7}}]
"remove buy milk from my list": [{todo_store: {action: delete, title: buy milk}}]
"Rename task 1 to feed the cat": [{todo_store: {action: update, id: 1, title: feed the cat}}]
"show me the details of task 5": [{todo_store: {action: get, id: 5}}]
"add a todo to walk the dog and another one to feed the cat, and list everything":
  [{todo_store: {action: add, title: walk the dog}}, {todo_store: {action: add, title: feed the cat}}, {todo_store: {action: list}}]
"add a task to file taxes, mark it complete, and delete it":
  [{todo_store: {action: add, title: file taxes}}, {todo_store: {action: complete, id: <1.todo.id>}}, {todo_store: {action: delete, id: <2.todo.id>}}]
"work out 6*7 and save the answer as a todo":
  [{calculator: {expression: 6*7}}, {todo_store: {action: add, title: <1>}}]
"Please test 0001-fix.patch on ~/src/linux.": [{kernel_check: {tree: ~/src/linux, patches: [0001-fix.patch]}}]
"Will a.diff cause any regressions in ./linux?": [{kernel_check: {tree: ./linux, patches: [a.diff]}}]
"is fix.patch safe to apply to /usr/src/linux": [{kernel_check: {tree: /usr/src/linux, patches: [fix.patch]}}]
"apply a.patch and b.patch to ~/linux and run the tests": [{kernel_check: {tree: ~/linux, patches: [a.patch, b.patch]}}]
"check \"my fix.patch\" against '~/my trees/linux'": [{kernel_check: {tree: ~/my trees/linux, patches: [my fix.patch]}}]
"In ~/linux, test the latest two commits one at a time": [{kernel_check: {tree: ~/linux, base: HEAD~2, head: HEAD, each_commit: true}}]
"did my last commit in ~/linux break something?": [{kernel_check: {tree: ~/linux, base: HEAD~1, head: HEAD}}]
"test my local changes in the kernel tree at ../linux": [{kernel_check: {tree: ../linux}}]
"check v6.11..v6.12 in ~/linux": [{kernel_check: {tree: ~/linux, base: v6.11, head: v6.12}}]
"run a regression check on fix.patch using ~/linux, spending at most 5 minutes": [{kernel_check: {tree: ~/linux, patches: [fix.patch], budget: 300}}]
"stress-test fix.patch on ~/linux for half an hour": [{kernel_stress: {tree: ~/linux, patches: [fix.patch], budget: 1800}}]
"fuzz fix.patch in ~/linux for 10 minutes": [{kernel_fuzz: {tree: ~/linux, patches: [fix.patch], budget: 600}}]
"fuzz fs/pipe.c in ~/linux": [{kernel_fuzz: {tree: ~/linux, targets: [fs/pipe.c]}}]
"hammer fs/pipe.c in ~/linux for 90s": [{kernel_stress: {tree: ~/linux, targets: [fs/pipe.c], budget: 90}}]
"How well is lib/sort.c covered in ~/linux?": [{kernel_coverage: {tree: ~/linux, paths: [lib/sort.c]}}]
"measure test coverage for fs/eventfd.c and fs/pipe.c in ~/linux and fill the gaps": [{kernel_coverage: {tree: ~/linux, paths: [fs/eventfd.c, fs/pipe.c], fill: true}}]
"boot ~/linux and run cat /proc/version": [{kernel_run: {tree: ~/linux, command: [cat, /proc/version]}}]
"execute `dmesg` inside a VM built from ~/linux with fix.patch applied": [{kernel_run: {tree: ~/linux, command: [dmesg], patches: [fix.patch]}}]
"run the shell command \"echo a; echo b\"": [{shell: {command: echo a; echo b}}]
"run rm -rf build": refused
"don't delete task 1": refused
"check fix.patch against ~/linux on arm64": refused
"check fix.patch against ~/linux but skip the selftests": refused
"calculate 2+2 and email the result to Sam": refused
"delete all my tasks except the first": refused
"add a todo to buy milk unless it's already there": refused
"what's the weather like in Paris?": refused
"list my tasks sorted by date": refused

# Added while the rules were written.
"-3 squared": 9
"calculate 5 - 8 then square the result": 9
"calculate 2 plus 2 then multiply the result by 3": 12
"what is 15% of 80": 12
"what is 5!": 120
"what is 6 times 7!": 42
"one thousand two hundred and five minus 5": 1200
"add 10 to 5, divide by 3 and tell me the answer": 5
"calculate 2+2!": refused
"15% + 3": refused
"multiply 2 by 3 plus 1": refused
"calculate 2+2 then -3": refused
"multiply that by 2": refused
"calculate __import__('os').system('ls')": refused
"Add a todo to buy milk, then show me all my tasks": [{todo_store: {action: add, title: buy milk}}, {todo_store: {action: list}}]
"\uFEFF1. add a todo to buy milk\r\n2. list tasks\r\n": [{todo_store: {action: add, title: buy milk}}, {todo_store: {action: list}}]
"add milk and eggs to my todo list": [{todo_store: {action: add, title: milk and eggs}}]
"Hi! Can you add “buy milk” to my todos? Thanks!": [{todo_store: {action: add, title: buy milk}}]
"remind me to check fix.patch against ~/linux": [{todo_store: {action: add, title: check fix.patch against ~/linux}}]
"remind me to wash Bob's car and check the oil": [{todo_store: {action: add, title: wash Bob's car and check the oil}}]
"calculate 5*5 and remind me to pay that amount": [{calculator: {expression: 5*5}}, {todo_store: {action: add, title: pay <1>}}]
"delete task 1 and task 2": [{todo_store: {action: delete, id: 1}}, {todo_store: {action: delete, id: 2}}]
"mark task 2 as not done": [{todo_store: {action: update, id: 2, completed: false}}]
"add a todo to buy milk, and fly to the moon": refused
"add a todo to buy milk and delete all my files": refused
"add a todo 'buy milk' and email Bob": refused
"delete the last task": refused
"delete it": refused
"check fix.patch against .": [{kernel_check: {tree: ., patches: [fix.patch]}}]
"check ~/linux against origin/main": [{kernel_check: {tree: ~/linux, base: origin/main}}]
"check a.patch against ~/linux with lockdep, then stress it for 2 minutes":
  [{kernel_check: {tree: ~/linux, patches: [a.patch], detectors: [lockdep]}}, {kernel_stress: {tree: ~/linux, patches: [a.patch], budget: 120}}]
"analyze fix.patch in ~/linux, generate tests, and validate them":
  [{analyzer: {tree: ~/linux, patches: [fix.patch]}}, {generator: {}}, {validator: {}}]
"run ls / | wc -l in a guest of ~/linux": [{kernel_run: {tree: ~/linux, command: [sh, -c, ls / | wc -l]}}]
"run `ls -l` in an alpine container": [{container: {image: alpine, command: [ls, -l]}}]
"add a todo to x, write 'hi' to a.txt, then delete it":
  [{todo_store: {action: add, title: x}}, {filesystem: {action: write, path: a.txt, content: hi}}, {filesystem: {action: delete, path: a.txt}}]
"check fix.patch": refused
"check a.patch or b.patch against ~/linux": refused
"check a.patch against ~/linux if b.patch is safe": refused
"check a.patch against ~/linux and b.patch against ~/other": refused
"check my uncommitted work and a.patch in ~/linux": refused
"run uname and dmesg in a guest of ~/linux": refused
"run `ls` as root": refused
"coverage of fs/pipe.c in ~/linux, then stress it": refused
"remind me to finally fix the sink": [{todo_store: {action: add, title: finally fix the sink}}]

# What follows the last operand may be meant for it or for the whole.
"divide 12 by 2 times 3": refused
"the product of 2 and 3 plus 4": refused
"the average of 2 and 4 * 10": refused
"double 3 plus 4": refused
"divide 12 by (2 times 3)": 2
"the sum of 2 times 3 and 4 times 5": 26
"round 10 divided by 3": 3

"2(3+4)": 14
"6/2(1+2)": refused
"what is 7 less than 20": 13
"is 7 less than 20": refused
"what is 10% more than 50": refused
"complete tasks 2 to 4": [{todo_store: {action: complete, id: 2}}, {todo_store: {action: complete, id: 3}}, {todo_store: {action: complete, id: 4}}]
"delete tasks 1-999999": refused
"what does fix.patch touch in ~/linux": [{analyzer: {tree: ~/linux, patches: [fix.patch]}}]
"check fix.patch in ~/linux and touch b.patch": refused

"10-3 squared": 1
"5 -3 squared": -4
"twice 3 squared": 18
"half of 10 squared": 50
"50% of 10^2": 50
"half of 2 to the power of 4": 8
"2**3(1+1)": refused
"10%+5": refused
"add 2 plus 3": 5
"calculate 10+5, then add 2 plus 3": refused
"calculate 10+5, then add 2+3 to the result": 20
"add a todo to buy milk and clear my list": refused
"check the coverage of fs/pipe.c in ~/linux": [{kernel_coverage: {tree: ~/linux, paths: [fs/pipe.c]}}]
"check a.patch against ~/linux with coverage": refused
"check a.patch against ~/linux and report the coverage":
  [{kernel_check: {tree: ~/linux, patches: [a.patch]}}, {kernel_coverage: {tree: ~/linux, patches: [a.patch]}}]
"check a.patch against ~/linux and hammer it":
  [{kernel_check: {tree: ~/linux, patches: [a.patch]}}, {kernel_stress: {tree: ~/linux, patches: [a.patch]}}]
"What crashed in 'my console.txt'?": [{kernel_triage: {logs: [my console.txt]}}]
triage a.log, then bisect ~/linux between v6.11 and v6.12 using ./repro.sh:
  - kernel_triage: {logs: [a.log]}
  - kernel_bisect: {tree: ~/linux, good: v6.11, bad: v6.12, reproducer: ./repro.sh}
find a fix for finding 12cf8a in ~/linux: [{kernel_fix: {finding: 12cf8a, tree: ~/linux}}]
fix finding 12cf8a: refused
triage a.log against ~/linux: refused
generate tests for calc.py: [{python_generate: {target: calc.py, out: tests}}]
"Write unittest tests for the package shop into 'my tests' in 10 seconds":
  [{python_generate: {target: shop, out: my tests, framework: unittest, budget: 10}}]
generate tests for shop.cart, then focus on Cart.add:
  - python_generate: {target: shop.cart, out: tests}
  - python_generate: {target: shop.cart, out: tests, refine: focus on Cart.add}
generate tests for calc.py, then cover the error paths and use unittest instead:
  - python_generate: {target: calc.py, out: tests}
  - python_generate: {target: calc.py, out: tests, refine: cover the error paths}
  - python_generate: {target: calc.py, out: tests, refine: use unittest instead, framework: unittest}
cover the error paths: refused
generate tests for calc.py but not for divide: refused
