"""Questions about several runs: which is best, by how much, and does that hold on test?"""
