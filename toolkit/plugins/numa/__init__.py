"""Koordinator's NodeNUMAResource: amplified CPU, NUMA zones and cpusets."""
