/* What Coccinelle's own standard.h lacks. It expands these only where it cannot parse. */

#define __always_used
#define __cold
#define __cpuidle
#define __head
#define __latent_entropy
#define __no_kcsan
#define __no_sanitize_address
#define __no_stack_protector
#define __noclone
#define __nocfi
#define __nonstring
#define __noreturn
#define __packed
#define __percpu
#define __private
#define __randomize_layout
#define __rcu
#define __ro_after_init
#define __weak
#define __bpf_kfunc
#define noinline
#define noinstr
#define nokprobe_inline
#define VISIBLE_IF_KUNIT
#define INDIRECT_CALLABLE_SCOPE
#define __cleanup(argument)
#define __cond_acquires(argument)
#define __counted_by(argument)
#define __free(argument)
#define __section(argument)
#define SYSCALL_DEFINE0(name) long name(void)
#define COMPAT_SYSCALL_DEFINE0(name) \
	long name(void)
#define COMPAT_SYSCALL_DEFINE1(name, t1, a1) \
	long name(t1 a1)
#define COMPAT_SYSCALL_DEFINE2(name, t1, a1, t2, a2) \
	long name(t1 a1, t2 a2)
#define COMPAT_SYSCALL_DEFINE3(name, t1, a1, t2, a2, t3, a3) \
	long name(t1 a1, t2 a2, t3 a3)
#define COMPAT_SYSCALL_DEFINE4(name, t1, a1, t2, a2, t3, a3, t4, a4) \
	long name(t1 a1, t2 a2, t3 a3, t4 a4)
#define COMPAT_SYSCALL_DEFINE5(name, t1, a1, t2, a2, t3, a3, t4, a4, t5, a5) \
	long name(t1 a1, t2 a2, t3 a3, t4 a4, t5 a5)
#define COMPAT_SYSCALL_DEFINE6(name, t1, a1, t2, a2, t3, a3, t4, a4, t5, a5, t6, a6) \
	long name(t1 a1, t2 a2, t3 a3, t4 a4, t5 a5, t6 a6)
#define BPF_CALL_0(name) \
	long name(void)
#define BPF_CALL_1(name, t1, a1) \
	long name(t1 a1)
#define BPF_CALL_2(name, t1, a1, t2, a2) \
	long name(t1 a1, t2 a2)
#define BPF_CALL_3(name, t1, a1, t2, a2, t3, a3) \
	long name(t1 a1, t2 a2, t3 a3)
#define BPF_CALL_4(name, t1, a1, t2, a2, t3, a3, t4, a4) \
	long name(t1 a1, t2 a2, t3 a3, t4 a4)
#define BPF_CALL_5(name, t1, a1, t2, a2, t3, a3, t4, a4, t5, a5) \
	long name(t1 a1, t2 a2, t3 a3, t4 a4, t5 a5)
