from passlens.core.process.child import Child

WORKER = """
import threading

THREADS = threading.active_count()

def answer():
    return THREADS
"""


def test_no_thread_reads_standard_input_while_a_worker_imports_its_libraries(tmp_path):
    (worker := tmp_path / "worker.py").write_text(WORKER)
    child = Child("it", worker, 60)
    try:
        assert child.ask() == 1
    finally:
        child.close()
