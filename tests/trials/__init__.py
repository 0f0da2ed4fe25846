"""Long trials. Each is a program: PYTHONPATH=tests python -m trials.NAME"""
