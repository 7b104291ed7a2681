<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-pytorch-trace">
    <comment>Profiler trace</comment>
    <sub-class-of type="application/json"/>
    <glob pattern="*.trace.json" weight="60"/>
  </mime-type>
  <mime-type type="application/x-compressed-pytorch-trace">
    <comment>Profiler trace (compressed)</comment>
    <glob pattern="*.trace.json.gz" weight="60"/>
    <glob pattern="*.trace.json.zst" weight="60"/>
  </mime-type>
  <mime-type type="application/x-nsight-systems-report">
    <comment>Nsight Systems report</comment>
    <magic><match type="string" offset="0" value="NVIDIA Tegra Profiler Report"/></magic>
    <glob pattern="*.nsys-rep"/>
  </mime-type>
  <mime-type type="application/x-warptally-recipe">
    <comment>Warptally recipe</comment>
    <sub-class-of type="application/toml"/>
    <glob pattern="*.warptally.toml" weight="60"/>
  </mime-type>
</mime-info>
