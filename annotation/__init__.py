"""Studies, rubrics, members, blinding, queues, ratings, arbitration and study files."""
