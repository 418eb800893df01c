"""Models whose outputs have parts that depend on each other: sequences, trees and boxes."""
