/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calls into the models from QEMU's own files, which the patches add. */
#ifdef TARGET_I386
bool vpmu_cpuid_own(CPUArchState *env);
void vpmu_apic_write(void);
#else
void vpmu_init(ArchCPU *cpu);
void vpmu_halt(CPUArchState *env);
void vpmu_send_ipi(CPUArchState *env);
#endif
