// RUN: npuc-opt %s --split-input-file -p 'select-kernels,fuse-epilogues,split-batch{l2_bytes=64}' | filecheck %s
// RUN: npuc-opt %s --split-input-file -p 'lower{l2_bytes=64}' | filecheck %s --check-prefix LOOP

// Large activations go through two samples at a time; the small rest sees all ten.
func.func @main(%x: tensor<10x4x4x4xf32>) -> tensor<10x4x1x1xf32> {
  %w = nn.constant <0.5 : tensor<4x4x1x1xf32>>
  %a = nn.conv %x, %w : (tensor<10x4x4x4xf32>, tensor<4x4x1x1xf32>) -> tensor<10x4x4x4xf32>
  %b = nn.conv %a, %w : (tensor<10x4x4x4xf32>, tensor<4x4x1x1xf32>) -> tensor<10x4x4x4xf32>
  %c = nn.global_average_pool %b : (tensor<10x4x4x4xf32>) -> tensor<10x4x1x1xf32>
  %d = nn.conv %c, %w : (tensor<10x4x1x1xf32>, tensor<4x4x1x1xf32>) -> tensor<10x4x1x1xf32>
  func.return %d : tensor<10x4x1x1xf32>
}
// CHECK: npu.batched {{.*}} samples = 2
// CHECK-COUNT-2: npu.conv {{.*}} -> tensor<2x4x4x4xf32>
// CHECK: npu.reduce {{.*}} -> tensor<2x1x1x4xf32>
// CHECK: nn.yield
// CHECK: npu.conv {{.*}} -> tensor<10x1x1x4xf32>

// It becomes a loop over steps, whose buffers hold two samples.
// LOOP:      {{^}}    loop.for (%[[I:.*]]) in [5] {
// LOOP:        loop.alloc at {{[0-9]+}} : memref<2x4x4x4xf32>
// LOOP:        loop.step kernel = "npu.conv"
// LOOP:          loop.view %{{.*}}[0 + %[[I]] * 128]
// LOOP:        loop.step kernel = "npu.conv"
// LOOP:        loop.step kernel = "npu.reduce"
// LOOP:      {{^}}    }
// LOOP:      {{^}}    loop.step kernel = "npu.conv"

// -----

// A softmax across the batch needs every sample.
func.func @main(%x: tensor<10x64xf32>) -> tensor<10x64xf32> {
  %a = nn.softmax %x axis = 0 : (tensor<10x64xf32>) -> tensor<10x64xf32>
  %b = nn.softmax %a axis = 0 : (tensor<10x64xf32>) -> tensor<10x64xf32>
  %c = nn.softmax %b axis = 0 : (tensor<10x64xf32>) -> tensor<10x64xf32>
  func.return %c : tensor<10x64xf32>
}
// CHECK: func.func @main
// CHECK-NOT: npu.batched
