"""A plain agent loop with memory: recall, ask the model, check, record.

    pip install '.[openai]'
    OPENAI_BASE_URL=http://localhost:8000/v1 OPENAI_API_KEY=unused python examples/openai_loop.py MODEL

The model writes SQL for a small database with quirks that its schema does not show. Run it twice: the second
time, the prompt holds what passed.
"""

import argparse
import re
import sqlite3

from openai import OpenAI

from forge_memory import Memory

SCHEMA = "CREATE TABLE orders (customer TEXT, amount INTEGER, status TEXT)"
ORDERS = [("ann", 1250, "P"), ("bob", 500, "X"), ("bob", 250, "P")]
TASKS = {
    "revenue": ("What is the total of all paid orders, in dollars?", 15.0),
    "cancelled": ("How many orders were cancelled?", 1),
}
TRIES = 3


def check(query: str, expected: float) -> tuple[bool, str]:
    database = sqlite3.connect(":memory:")
    database.execute(SCHEMA)
    database.executemany("INSERT INTO orders VALUES (?, ?, ?)", ORDERS)
    reads = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION)
    database.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in reads else sqlite3.SQLITE_DENY)
    try:
        rows = database.execute(query).fetchmany(5)
    except sqlite3.Error as error:
        return False, f"Error: {error}"
    finally:
        database.close()
    if rows == [(expected,)]:
        return True, "Correct"
    return False, f"Wrong answer: {rows}. Amounts are in cents; the status is P (paid) or X (cancelled)."


def ask(client: OpenAI, model: str, prompt: str) -> str:
    system = f"Answer with one SQLite query and nothing else.\n{SCHEMA}"
    reply = client.chat.completions.create(
        model=model, messages=[{"role": "system", "content": system}, {"role": "user", "content": prompt}]
    )
    return re.sub(r"```\w*", "", reply.choices[0].message.content or "").strip()


def main() -> None:
    parser = argparse.ArgumentParser(description="A plain agent loop with memory.")
    parser.add_argument("model")
    parser.add_argument("--skill", default="orders_sql")
    options = parser.parse_args()
    client, memory = OpenAI(), Memory(options.skill)

    with memory.run(environment={"database": "sqlite"}) as run:
        for id, (question, expected) in TASKS.items():
            item, feedback = run.item(id, title=question), ""
            for number in range(1, TRIES + 1):
                packet = item.recall(error=feedback)
                query = ask(client, options.model, f"{question}\n{feedback}\n{packet.text}")
                passed, feedback = check(query, expected)
                item.record([{"tool": "sql", "args": {"query": query}}], passed=passed, output=feedback)
                print(f"{id}, try {number}: {'passed' if passed else 'failed'}")
                if passed:
                    break
    memory.dream()


if __name__ == "__main__":
    main()
