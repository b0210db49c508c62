<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
 <object type="Machine" os_index="0" cpuset="0x000000ff" complete_cpuset="0x000000ff" nodeset="0x0000000f" complete_nodeset="0x0000000f" allowed_cpuset="0x000000ff" allowed_nodeset="0x0000000f">
  <object type="Package" os_index="0" cpuset="0x000000ff" complete_cpuset="0x000000ff" nodeset="0x0000000f" complete_nodeset="0x0000000f">
   <object type="L3Cache" cpuset="0x00000003" complete_cpuset="0x00000003" nodeset="0x00000001" complete_nodeset="0x00000001" cache_size="8388608" depth="3" cache_linesize="64" cache_associativity="16" cache_type="0">
    <object type="NUMANode" os_index="0" cpuset="0x00000003" complete_cpuset="0x00000003" nodeset="0x00000001" complete_nodeset="0x00000001"/>
    <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001"/>
    <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000001" complete_nodeset="0x00000001"/>
    <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[16-16]">
     <object type="PCIDev" pci_busid="0000:16:00.0" pci_type="0302 [0000:0000] [0000:0000] 00"/>
    </object>
    <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[17-17]">
     <object type="PCIDev" pci_busid="0000:17:00.0" pci_type="0302 [0000:0000] [0000:0000] 00"/>
    </object>
   </object>
   <object type="L3Cache" cpuset="0x0000000c" complete_cpuset="0x0000000c" nodeset="0x00000002" complete_nodeset="0x00000002" cache_size="8388608" depth="3" cache_linesize="64" cache_associativity="16" cache_type="0">
    <object type="NUMANode" os_index="1" cpuset="0x0000000c" complete_cpuset="0x0000000c" nodeset="0x00000002" complete_nodeset="0x00000002"/>
    <object type="PU" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000002" complete_nodeset="0x00000002"/>
    <object type="PU" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000002" complete_nodeset="0x00000002"/>
    <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[14-14]">
     <object type="PCIDev" pci_busid="0000:14:00.0" pci_type="0302 [0000:0000] [0000:0000] 00"/>
    </object>
    <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[15-15]">
     <object type="PCIDev" pci_busid="0000:15:00.0" pci_type="0302 [0000:0000] [0000:0000] 00"/>
    </object>
   </object>
   <object type="L3Cache" cpuset="0x00000030" complete_cpuset="0x00000030" nodeset="0x00000004" complete_nodeset="0x00000004" cache_size="8388608" depth="3" cache_linesize="64" cache_associativity="16" cache_type="0">
    <object type="NUMANode" os_index="2" cpuset="0x00000030" complete_cpuset="0x00000030" nodeset="0x00000004" complete_nodeset="0x00000004"/>
    <object type="PU" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000004" complete_nodeset="0x00000004"/>
    <object type="PU" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000004" complete_nodeset="0x00000004"/>
    <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[12-12]">
     <object type="PCIDev" pci_busid="0000:12:00.0" pci_type="0302 [0000:0000] [0000:0000] 00"/>
    </object>
    <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[13-13]">
     <object type="PCIDev" pci_busid="0000:13:00.0" pci_type="0302 [0000:0000] [0000:0000] 00"/>
    </object>
   </object>
   <object type="L3Cache" cpuset="0x000000c0" complete_cpuset="0x000000c0" nodeset="0x00000008" complete_nodeset="0x00000008" cache_size="8388608" depth="3" cache_linesize="64" cache_associativity="16" cache_type="0">
    <object type="NUMANode" os_index="3" cpuset="0x000000c0" complete_cpuset="0x000000c0" nodeset="0x00000008" complete_nodeset="0x00000008"/>
    <object type="PU" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000008" complete_nodeset="0x00000008"/>
    <object type="PU" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x00000008" complete_nodeset="0x00000008"/>
    <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[10-10]">
     <object type="PCIDev" pci_busid="0000:10:00.0" pci_type="0302 [0000:0000] [0000:0000] 00"/>
    </object>
    <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[11-11]">
     <object type="PCIDev" pci_busid="0000:11:00.0" pci_type="0302 [0000:0000] [0000:0000] 00"/>
    </object>
   </object>
  </object>
 </object>
</topology>
